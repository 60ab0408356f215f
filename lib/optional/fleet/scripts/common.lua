-- Begins every script. docs/fleets.md gives the format that the scripts keep.
-- A script first has these keys: changes and orders. It first has these arguments: id and lifetime.

local changes, orders = KEYS[1], KEYS[2]
local clock = redis.call('TIME')
local now = clock[1] * 1000 + clock[2] / 1000
local HOUR = 3600000
local unreadable = 0

local arguments_taken = 0
local function next_text()
  arguments_taken = arguments_taken + 1
  return ARGV[arguments_taken]
end
local function next_number() return tonumber(next_text()) end

local id, lifetime = next_text(), next_number()

local function text_of(value)
  return type(value) == 'number' and string.format('%.17g', value) or value
end

local function expect_type(key, wanted)
  local found = redis.call('TYPE', key).ok
  if found ~= wanted and found ~= 'none' then
    redis.call('DEL', key)
    unreadable = 1
  end
end
expect_type(changes, 'stream')
expect_type(orders, 'hash')

-- Every reply is a list of strings, since Redis would round numbers.
local function reply(values)
  table.insert(values, 1, unreadable)
  for i, value in ipairs(values) do values[i] = text_of(value) end
  return values
end

local function announce(breaker)
  redis.call('XADD', changes, 'MAXLEN', '~', 100, '*', 'breaker', breaker)
  redis.call('PEXPIRE', changes, HOUR)
end

local function read_order(breaker)
  local kind, at = string.match(redis.call('HGET', orders, 'breaker:' .. breaker) or '', '^(%a+) (%d+)$')
  if kind == 'force' or kind == 'reset' then return kind, tonumber(at) end
  return 'none', 0
end

-- A reset is kept only to outrank an older force that someone may bring back.
local function is_forgotten(kind, at) return kind == 'reset' and at < now - 30 * 24 * HOUR end

-- The newest order wins.
local function offer_order(breaker, kind, at)
  local _, known_at = read_order(breaker)
  if at <= known_at or is_forgotten(kind, at) then return end
  local revision = math.max((tonumber(redis.call('HGET', orders, 'revision')) or 0) + 1, math.floor(now))
  redis.call('HSET', orders, 'breaker:' .. breaker, kind .. ' ' .. text_of(at), 'revision', text_of(revision))
  announce(breaker)
end
