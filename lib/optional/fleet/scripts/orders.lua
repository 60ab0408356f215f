-- Operators' orders, and the stream that tells instances of a change.

local changes, orders = KEYS[1], KEYS[2]
expect_type(changes, 'stream')
expect_type(orders, 'hash')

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
