-- Begins the script of each kind of policy.

local state_key, members, claims = KEYS[3], KEYS[4], KEYS[5]
local is_member, terms = next_number() == 1, next_text()
expect_type(state_key, 'hash')
expect_type(members, 'zset')
expect_type(claims, 'hash')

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

local function save(field, value) redis.call('HSET', state_key, field, text_of(value)) end

local function remove_member(who)
  redis.call('ZREM', members, who)
  redis.call('HDEL', claims, who)
end

for _, gone in ipairs(redis.call('ZRANGEBYSCORE', members, '-inf', now)) do remove_member(gone) end
-- After a flush or a pause, the first to come back must not take themselves for the whole fleet.
if redis.call('ZCARD', members) == 0 then save('since', now) end
local since = number('since', 0, now, 0)
local is_settled = now - since >= lifetime / 2
if is_member then redis.call('ZADD', members, now + lifetime, id) else remove_member(id) end
local live = redis.call('ZCARD', members)

-- The options of the last member to speak, if they differ from this one's.
local other_terms = ''
if is_member then
  local last = redis.call('HMGET', state_key, 'terms', 'terms_of')
  if last[1] and last[1] ~= terms and last[2] ~= id and redis.call('ZSCORE', members, last[2] or '') then
    other_terms = last[1]
  end
  redis.call('HSET', state_key, 'terms', terms, 'terms_of', id)
end

local function finish(values)
  for i = 3, #KEYS do redis.call('PEXPIRE', KEYS[i], HOUR) end
  table.insert(values, 1, other_terms)
  return reply(values)
end
