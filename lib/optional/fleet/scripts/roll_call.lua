-- An instance's heartbeat. It also brings back orders that the store has lost, and fetches new ones.

local fleet, instances = KEYS[3], KEYS[4]
local known_revision = next_text()
expect_type(fleet, 'hash')
expect_type(instances, 'zset')

redis.call('HSETNX', fleet, 'created', text_of(now))
redis.call('ZREMRANGEBYSCORE', instances, '-inf', now)
redis.call('ZADD', instances, now + lifetime, id)
redis.call('PEXPIRE', fleet, HOUR)
redis.call('PEXPIRE', instances, HOUR)

for breaker in next_text do offer_order(breaker, next_text(), next_number()) end

local revision = redis.call('HGET', orders, 'revision') or '0'
local values = {redis.call('HGET', fleet, 'created'), redis.call('ZCARD', instances), revision}
for _, field in ipairs(revision ~= known_revision and redis.call('HKEYS', orders) or {}) do
  local breaker = string.match(field, '^breaker:(.*)$')
  if breaker then
    local kind, at = read_order(breaker)
    if kind == 'none' or is_forgotten(kind, at) then
      redis.call('HDEL', orders, field)
    else
      for _, value in ipairs{breaker, kind, at} do table.insert(values, value) end
    end
  end
end
return reply(values)
