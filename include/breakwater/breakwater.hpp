#pragma once

#include <breakwater/bulkhead.hpp>
#include <breakwater/circuit_breaker.hpp>
#include <breakwater/fallback.hpp>
#include <breakwater/gather.hpp>
#include <breakwater/pipeline.hpp>
#include <breakwater/pipeline_builder.hpp>
#include <breakwater/retry.hpp>
#include <breakwater/timeout.hpp>
