-- As release 0.1.0 runs it. Do not change it.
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
