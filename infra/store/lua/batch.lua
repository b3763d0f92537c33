-- A script that handles many calls gathers its writes, and sends one command for each key.
local gathered, in_order = {}, {}

-- Adds arguments to the command that `flush` will send to this key.
local function gather(command, target, ...)
  local name = command .. target
  if not gathered[name] then
    gathered[name] = { command, target }
    table.insert(in_order, gathered[name])
  end
  for _, argument in ipairs({ ... }) do table.insert(gathered[name], argument) end
end

local function flush()
  for _, command in ipairs(in_order) do redis.call(unpack(command)) end
  gathered, in_order = {}, {}
end

-- Writes a number in full. Some versions of Redis would give a round one an exponent.
local function digits(value) return string.format('%.17g', value) end

-- Gathers the numbers in `values` that differ from those that were read.
local function gather_changes(hash, values, before)
  for name, value in pairs(values) do
    if value ~= before[name] then gather('HSET', hash, name, digits(value)) end
  end
end

-- Returns the items' values of one field, without those that are false.
local function pluck(items, field)
  local values = {}
  for _, item in ipairs(items) do values[#values + 1] = item[field] or nil end
  return values
end

-- Returns the id of the call that is under way for each of these cache keys, or false.
local function read_flights(cache_keys)
  local names, found = {}, {}
  if #cache_keys == 0 then return found end
  for i, cache_key in ipairs(cache_keys) do names[i] = shared('flight:' .. cache_key) end
  for i, call in ipairs(redis.call('MGET', unpack(names))) do found[cache_keys[i]] = call end
  return found
end

