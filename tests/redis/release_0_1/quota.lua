-- As release 0.1.0 runs it. Do not change it.
local interval, burst, held = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local largest_cost, borrowed = tonumber(ARGV[6]), tonumber(ARGV[7])
local share, memory = tonumber(ARGV[8]), tonumber(ARGV[9])
local stored = math.ceil(burst / 2)
-- Until all have been counted, the first to come must leave tokens for the rest.
local parts = is_settled and live or math.max(live, 1 / share)
local batch = math.max(1, largest_cost, math.floor((burst - stored) / parts))
local at = number('at', 0, now, now)
local short = math.max(0, number('short', 0, 2e9, 0) - (now - at) / interval)
short = math.min(short + borrowed, 2 * burst)
-- Negative when the fleet has grown, and the instance holds more than its part.
local granted = math.min(batch - held, math.max(0, math.floor(stored - short)))
short = math.max(0, short + granted)
local recent = number('recent', 0, 2 ^ 53, 0) * math.exp((at - now) / memory) + math.max(0, granted) + borrowed
save('at', now)
save('short', short)
save('recent', recent)
local wait = math.max(0, short - stored + math.min(stored, math.ceil(batch / 2))) * interval
return finish('%d %d %.3f %.3f %d %.3f %d', granted, batch, wait, stored - short, live, recent, is_settled and 1 or 0)
