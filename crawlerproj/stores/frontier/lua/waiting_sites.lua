-- waiting_sites.lua: list each execution's sites whose queue no worker has open, soonest first.
-- Args: executions, count (for each execution). Reply: [execution, site, due, note]. It only reads.
local found = {}
for _, execution in ipairs(args.executions) do
  local sites = call("ZRANGE", K.sites(execution), 0, args.count - 1, "WITHSCORES")
  for i = 1, #sites, 2 do
    local note = call("HGET", K.notes(execution), sites[i]) or ""
    found[#found + 1] = {execution, sites[i], tonumber(sites[i + 1]), note}
  end
end
return cjson.encode(found)
