#pragma once

// Everything but the test kit, HTTP and the optional libraries.

#include <breakwater/balancer.hpp>
#include <breakwater/blocking.hpp>
#include <breakwater/bulkhead.hpp>
#include <breakwater/cache.hpp>
#include <breakwater/carried_context.hpp>
#include <breakwater/chaos.hpp>
#include <breakwater/circuit_breaker.hpp>
#include <breakwater/fallback.hpp>
#include <breakwater/gather.hpp>
#include <breakwater/hedge.hpp>
#include <breakwater/keyed.hpp>
#include <breakwater/load_shedder.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/pipeline_builder.hpp>
#include <breakwater/rate_limiter.hpp>
#include <breakwater/registry.hpp>
#include <breakwater/retry.hpp>
#include <breakwater/standard_pipeline.hpp>
#include <breakwater/timeout.hpp>
