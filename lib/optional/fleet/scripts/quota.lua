-- One quota. Its tokens are in the store's bucket or with the instances, and together never exceed the burst.
--
-- Each instance has a holding: an allowance, which is the most tokens that it may keep, and a share of the rate. If it
-- is silent past its time, it may be using that share, so the bucket does not get that part of the rate.

local holdings, silence = KEYS[6], KEYS[7]
local interval, burst, assumed_instances, reserved_for = next_number(), next_number(), next_number(), next_number()
local held, wanted, largest_cost, returned = next_number(), next_number(), next_number(), next_number()
local taken, own_recent, memory = next_number(), next_number(), next_number()
local own_share, own_allowance, is_alone, speaks_within = next_number(), next_number(), next_number() == 1, next_number()
local last = {at = next_number(), level = next_number(), shares = next_number(), allowances = next_number()}

local WHOLE = 1000000 -- shares are in millionths, so that their sum is exact
local TOTAL, UNKNOWN = 'total', 'unknown'
local stored = math.ceil(burst / 2)

expect_type(holdings, 'hash')
expect_type(silence, 'zset')
if redis.call('HLEN', holdings) ~= redis.call('ZCARD', silence) + 1 then redis.call('DEL', holdings, silence) end

local function holding_of(who)
  local share, allowance = string.match(redis.call('HGET', holdings, who) or '', '^(%d+) (%d+)$')
  return tonumber(share) or 0, tonumber(allowance) or 0
end
local shares, allowances = holding_of(TOTAL)

-- With no time from which it may be alone, the holding ends.
local function set_holding(who, share, allowance, alone_from)
  local old_share, old_allowance = holding_of(who)
  shares, allowances = math.max(0, shares + share - old_share), math.max(0, allowances + allowance - old_allowance)
  redis.call('HSET', holdings, TOTAL, string.format('%d %d', shares, allowances))
  if alone_from then
    redis.call('HSET', holdings, who, string.format('%d %d', share, allowance))
    redis.call('ZADD', silence, alone_from, who)
  else
    redis.call('HDEL', holdings, who)
    redis.call('ZREM', silence, who)
  end
end

-- The bucket has been filling since the last script, except for the shares of the silent.
local at = number('at', 0, 2 ^ 53, nil)
local level = at and stored - number('short', 0, 2e9, 0) + number('surplus', 0, 1e9, 0) or burst
if not at then save('created', now) end
local elapsed = math.max(0, now - (at or now))
level = level + elapsed / interval + returned
local charged_at = math.min(now, number('charged_at', 0, 2 ^ 53, now))
local silent = redis.call('ZRANGEBYSCORE', silence, '-inf', now, 'WITHSCORES')
for i = 1, #silent, 2 do
  local who, alone_from = silent[i], tonumber(silent[i + 1])
  level = level - holding_of(who) / WHOLE * (now - math.max(alone_from, charged_at)) / interval
  -- After a pause of the store all are silent, and must first have time to come back.
  if now - alone_from > reserved_for and now - since >= lifetime then set_holding(who, 0, 0) end
end

-- The store has lost what this instance last heard. Until the others are back, one holding stands for them all.
local lost_at = number('lost_at', 0, 2 ^ 53, 0)
local owed_level = number('owed_level', -2e9, 1e9, nil)
if last.at > lost_at and ((at or 0) < last.at or number('created', 0, 2 ^ 53, 0) > last.at) then
  lost_at, owed_level, level = math.max(now, last.at + 1), last.level, math.min(level, 0)
  save('lost_at', lost_at)
  set_holding(UNKNOWN, last.shares, last.allowances, now)
end
if last.at > 0 and last.at < lost_at and redis.call('ZSCORE', silence, UNKNOWN) then
  local share, allowance = holding_of(UNKNOWN)
  set_holding(UNKNOWN, math.max(0, share - own_share), math.max(0, allowance - own_allowance), lost_at)
  owed_level = owed_level and math.min(owed_level, last.level)
end
-- Whoever leased last knows the true level, so the bucket is restored only when all have had time to speak.
if owed_level and now - lost_at >= lifetime then
  level = level + owed_level
  redis.call('HDEL', state_key, 'owed_level')
elseif owed_level then
  save('owed_level', owed_level)
end

-- Half of the burst is divided among the instances, or less if a costly call needs the bucket to hold more.
if now > number('largest_cost_until', 0, 2 ^ 53, 0) or largest_cost >= number('largest_cost', 0, 1e9, 0) then
  save('largest_cost', largest_cost)
  save('largest_cost_until', now + memory)
end
local for_instances = math.max(0, burst - math.max(stored, number('largest_cost', 0, 1e9, 0)))
local batch = math.floor(for_instances / (is_settled and math.max(live, 1) or math.max(live, assumed_instances)))
-- Members with no holding are of release 0.1, and each keeps a batch.
local with_holdings = redis.call('ZCOUNT', silence, now - lifetime, '+inf') + (redis.call('ZSCORE', silence, id) and 0 or 1)
local kept_unseen = math.max(0, live - with_holdings) * batch
level = math.min(level, burst - allowances - kept_unseen + returned)

local recent = number('recent', 0, 2 ^ 53, 0) * math.exp(-elapsed / memory) + taken
local share, allowance, granted, wait = 0, 0, 0, 0
if is_member then
  -- Its share is what it has been using, and an equal part of half of what nobody has.
  recent = math.max(recent, own_recent)
  local quota = math.max(memory / interval, recent)
  local old_share, old_allowance = holding_of(id)
  share = math.floor(WHOLE * (own_recent + (quota - recent) / (2 * live)) / quota)
  share = math.max(0, math.min(share, WHOLE - (shares - old_share)))
  allowance = math.max(0, math.min(batch, for_instances - kept_unseen - (allowances - old_allowance)))

  local lacking = math.max(0, allowance + wanted - held)
  granted = math.min(lacking, math.max(0, math.floor(level)))
  level = level - granted
  if granted < lacking then
    wait = math.max(5, (1 - level) * interval, math.min(50, (batch / 2 - level) * interval))
  end
  -- The reply may be lost, so until the instance confirms them, the new terms count only where they are larger.
  local was_alone_from = tonumber(redis.call('ZSCORE', silence, id)) or now
  local may_be_alone = is_alone or now > was_alone_from + speaks_within
  set_holding(id, math.max(share, own_share), math.max(allowance, own_allowance), may_be_alone and now or now + speaks_within)
else
  set_holding(id, 0, 0)
end

level = math.max(math.min(level, burst - allowances - kept_unseen), stored - 2 * burst)
save('at', now)
save('charged_at', now)
save('short', math.max(0, stored - level))
save('surplus', math.max(0, level - stored))
save('recent', recent)
return finish{granted, allowance, share, wait, now, level, shares, allowances}
