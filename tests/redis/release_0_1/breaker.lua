-- As release 0.1.0 runs it. Do not change it.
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
