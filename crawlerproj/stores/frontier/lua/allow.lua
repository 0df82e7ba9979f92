-- allow.lua: let sites have so many tasks more than they have had, and name their best spares.
-- Args: execution, generation, grants: [site without www., count].
-- Reply: the spares' entries, for the caller to admit. Safe to repeat before it does.
local execution, entries = args.execution, {}
if not is_current(execution, args.generation) then return cjson.encode(entries) end
for _, grant in ipairs(args.grants) do
  local site, count = unpack(grant)
  local spent = tonumber(call("HGET", K.spent(execution), site)) or 0
  call("HSET", K.allowances(execution), site, spent + count)
  local ids = count > 0 and call("ZRANGE", K.spare_queue(execution, site), 0, math.min(count, 1000) - 1)
  for _, id in ipairs(ids or {}) do entries[#entries + 1] = call("HGET", K.spares(execution), id) end
end
return cjson.encode(entries)
