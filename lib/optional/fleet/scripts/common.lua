-- Begins every script. docs/fleets.md gives the format that the scripts keep.
-- A script first has these keys: changes and orders. It first has these arguments: id and lifetime.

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

-- Every reply is a list of strings, since Redis would round numbers.
local function reply(values)
  table.insert(values, 1, unreadable)
  for i, value in ipairs(values) do values[i] = text_of(value) end
  return values
end
