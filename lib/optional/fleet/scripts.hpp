#pragma once

#include <array>
#include <string_view>

namespace breakwater::detail {

// What runs in the store, atomically and on its clock. docs/fleets.md gives the format that these keep.
// Each takes the keys (state, members, claims, changes) and first the arguments (instance, lifetime in ms).

inline constexpr std::string_view shared_script = R"lua(
local state_key, members, claims, changes = unpack(KEYS)
local id, lifetime = ARGV[1], tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local unreadable = 0

for i, wanted in ipairs{'hash', 'zset', 'hash', 'stream'} do
  local found = redis.call('TYPE', KEYS[i]).ok
  if found ~= wanted and found ~= 'none' then
    redis.call('DEL', KEYS[i])
    unreadable = 1
  end
end

local function number(field, low, high, otherwise)
  local text = redis.call('HGET', state_key, field)
  local value = tonumber(text)
  if value and value >= low and value <= high then return value end
  if text then
    redis.call('HDEL', state_key, field)
    unreadable = 1
  end
  return otherwise
end

local function save(field, value)
  redis.call('HSET', state_key, field, string.format('%.17g', value))
end

for _, gone in ipairs(redis.call('ZRANGEBYSCORE', members, '-inf', now)) do
  redis.call('ZREM', members, gone)
  redis.call('HDEL', claims, gone)
end
-- After a flush or a pause the first to come back must not take themselves for the whole fleet.
if redis.call('ZCARD', members) == 0 then save('since', now) end
local since = number('since', 0, now, 0)
local is_settled = now - since >= lifetime / 2
if id ~= '' then redis.call('ZADD', members, now + lifetime, id) end
local live = redis.call('ZCARD', members)

local function finish(format, ...)
  for _, key in ipairs{state_key, members, claims} do redis.call('PEXPIRE', key, 3600000) end
  return string.format('%d %.0f ' .. format, unreadable, since, ...)
end
)lua";

inline constexpr std::string_view breaker_script = R"lua(
local name, order, known_epoch = ARGV[3], ARGV[4], tonumber(ARGV[5])
local quorum, slots, open_ms = tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8])
local claim, wanted, has_failed = tonumber(ARGV[9]), tonumber(ARGV[10]), ARGV[11] == '1'
local succeeded = tonumber(ARGV[12])
local NEW, CLOSED, OPEN, FORCED = 0, 1, 2, 3
local state, epoch = number('state', NEW, FORCED, NEW), number('epoch', 0, 2 ^ 53, 0)
local open_until = number('open_until', 0, now + math.max(open_ms * 1000, 86400000), now)

local function become(next_state)
  state, epoch, open_until = next_state, math.max(epoch + 1, math.floor(now)), now + open_ms
  save('state', state)
  save('epoch', epoch)
  save('open_until', open_until)
  redis.call('DEL', claims)
  redis.call('HDEL', state_key, 'succeeded')
  redis.call('XADD', changes, 'MAXLEN', '~', 100, '*', 'breaker', name)
  redis.call('PEXPIRE', changes, 3600000)
end

-- A claim is a vote while the fleet is closed, and a number of trial slots while it is open.
local function count_claims()
  local total = 0
  local all = redis.call('HGETALL', claims)
  for i = 1, #all, 2 do
    local value = tonumber(all[i + 1])
    if value and value >= 0 and value <= 1e9 and redis.call('ZSCORE', members, all[i]) then
      total = total + value
    else
      redis.call('HDEL', claims, all[i])
      unreadable = 1
    end
  end
  return total
end

local function state_claim(value)
  if value > 0 then redis.call('HSET', claims, id, value) else redis.call('HDEL', claims, id) end
end

local granted = 0
if order ~= '' then
  become(order == 'force' and FORCED or CLOSED)
elseif known_epoch > epoch then
  -- The store has gone back in time, so what it holds may have been undone since.
  epoch = known_epoch
  become(NEW)
elseif known_epoch == epoch and state < OPEN then
  state_claim(claim)
  local needed = math.max(2, math.min(live, math.floor(quorum * live) + 1))
  if claim > 0 and is_settled and redis.call('HLEN', claims) >= needed and count_claims() >= needed then become(OPEN) end
elseif known_epoch == epoch and state == OPEN then
  state_claim(claim)
  local successes = number('succeeded', 0, 1e9, 0) + succeeded
  save('succeeded', successes)
  if has_failed then
    become(OPEN)
  elseif successes >= slots then
    become(CLOSED)
  elseif wanted > 0 and now >= open_until then
    granted = math.max(0, math.min(wanted, slots - successes - count_claims()))
    state_claim(claim + granted)
  end
end
return finish('%d %.0f %.0f %d', state, epoch, math.max(0, math.ceil(open_until - now)), granted)
)lua";

// Half the burst is in the store's bucket, and the other half may be out on lease.
inline constexpr std::string_view quota_script = R"lua(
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
)lua";

enum class script : unsigned char { breaker, quota };

inline constexpr std::array<std::string_view, 2> script_bodies{breaker_script, quota_script};

} // namespace breakwater::detail
