#pragma once

#include "scenario.hpp"
#include "service.hpp"

#include <breakwater/pipeline.hpp>

#include <algorithm>

namespace traffic {

/// A policy alone, the standard pipeline, or the order that the manual suggests.
stack draw_stack(chance& dice);

/// Puts a balancer in place of the standard breaker. False if there is none.
bool add_balancer(stack& layers);

bw::pipeline<reply> build(const stack& layers, const scenario& drawn, const bw::executor_arg& executor);

/// A limit that the user chose, and so may refuse calls to a healthy service.
bool is_chosen_limit(layer which);

bool has_breaker(layer which);
bool has_timeout(layer which);
bool has_queue(layer which);
bool adapts(layer which);

inline bool any_layer(const stack& layers, bool (*test)(layer))
{
    return std::ranges::any_of(layers, test);
}

inline bool contains(const stack& layers, layer wanted)
{
    return std::ranges::find(layers, wanted) != layers.end();
}

std::string to_string(const stack& layers);

} // namespace traffic
