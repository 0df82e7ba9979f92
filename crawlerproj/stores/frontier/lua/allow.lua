-- allow.lua: let each site have `count` more tasks than it has had, and list the deferred tasks
-- that now fit, shallowest first.
-- Args: execution, generation, grants: [site without www., count].
-- Reply: the entries of those tasks, for the caller to admit. Safe to repeat until it admits them.
local execution, entries = args.execution, {}
if not is_current(execution, args.generation) then return cjson.encode(entries) end
for _, grant in ipairs(args.grants) do
  local site, count = unpack(grant)
  local spent = tonumber(call("HGET", K.spent(execution), site)) or 0
  call("HSET", K.allowances(execution), site, spent + count)
  local ids = count > 0
    and call("ZRANGE", K.deferred_queue(execution, site), 0, math.min(count, 1000) - 1)
  for _, id in ipairs(ids or {}) do
    entries[#entries + 1] = call("HGET", K.deferred_tasks(execution), id)
  end
end
return cjson.encode(entries)
