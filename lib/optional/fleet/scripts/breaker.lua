-- One breaker: its orders, its votes while it is closed, and its trial slots while it is open.

local name, order_kind, order_at = next_text(), next_text(), next_number()
local known_epoch, quorum, open_ms = next_number(), next_number(), next_number()
local slots, successes_to_close, failures_to_reopen = next_number(), next_number(), next_number()
local claim, wants_slot, has_failed, succeeded = next_number(), next_number() == 1, next_number() == 1, next_number()

local NEW, CLOSED, OPEN, FORCED = 0, 1, 2, 3
local state, epoch = number('state', NEW, FORCED, NEW), number('epoch', 0, 2 ^ 53, 0)
local open_until = number('open_until', 0, now + math.max(open_ms * 1000, 24 * HOUR), now)
local times_opened = state == OPEN and number('times_opened', 0, 2 ^ 53, 1) or 0

local function become(next_state)
  times_opened = next_state == OPEN and times_opened + 1 or 0
  state, epoch, open_until = next_state, math.max(epoch + 1, math.floor(now)), now + open_ms
  save('state', state)
  save('epoch', epoch)
  save('ordered_epoch', epoch)
  save('open_until', open_until)
  save('times_opened', times_opened)
  redis.call('DEL', claims)
  redis.call('HDEL', state_key, 'succeeded', 'failed_by')
  announce(name)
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
  if value > 0 and is_member then redis.call('HSET', claims, id, value) else redis.call('HDEL', claims, id) end
end

local function count_failed_instances()
  local failed_by = redis.call('HGET', state_key, 'failed_by') or ''
  local round, mark = text_of(epoch), ' ' .. redis.sha1hex(id)
  if string.sub(failed_by, 1, #round) ~= round then failed_by = round end
  if not string.find(failed_by, mark, 1, true) then failed_by = failed_by .. mark end
  save('failed_by', failed_by)
  return (#failed_by - #round) / #mark
end

-- An order with no time is a new one.
local is_new_order = order_kind ~= 'none' and order_at == 0
offer_order(name, order_kind, order_at)
-- Release 0.1 gives its orders by changing the state alone.
if epoch ~= number('ordered_epoch', 0, 2 ^ 53, 0) then
  if state == FORCED then offer_order(name, 'force', epoch) end
  if state == CLOSED and read_order(name) == 'force' then offer_order(name, 'reset', epoch) end
end
if is_new_order then offer_order(name, order_kind, math.max(select(2, read_order(name)) + 1, math.floor(now))) end
order_kind, order_at = read_order(name)

-- The store has gone back in time, so what it holds may have been undone since.
local has_gone_back = known_epoch > epoch
epoch = math.max(epoch, known_epoch)

local granted = 0
if order_kind == 'force' then
  if state ~= FORCED or has_gone_back then become(FORCED) end
elseif has_gone_back then
  become(NEW)
elseif order_kind == 'reset' and (is_new_order or state == FORCED or (state == OPEN and epoch < order_at)) then
  become(CLOSED)
elseif state == FORCED then
  -- The order has been lost, and the state is all that is left of it.
  offer_order(name, 'force', epoch)
elseif known_epoch == epoch and state < OPEN then
  state_claim(claim)
  local needed = math.max(2, math.min(live, math.floor(quorum * live) + 1))
  if claim > 0 and is_settled and redis.call('HLEN', claims) >= needed and count_claims() >= needed then
    become(OPEN)
  end
elseif known_epoch == epoch then
  state_claim(claim)
  local successes = number('succeeded', 0, 1e9, 0) + succeeded
  save('succeeded', successes)
  if successes >= successes_to_close then
    become(CLOSED)
  elseif has_failed and count_failed_instances() >= math.max(2, failures_to_reopen) then
    become(OPEN)
  elseif wants_slot and now >= open_until then
    -- Once others have succeeded, a trial that hangs must not hold up the verdict for its whole lease.
    local is_held_up = successes > 0 and now > open_until + lifetime
    granted = (is_held_up and 0 or successes) + count_claims() < slots and 1 or 0
    state_claim(claim + granted)
  end
end
return finish{order_kind, order_at, state, epoch, math.max(0, math.ceil(open_until - now)), times_opened, granted}
