-- release.lua: close lanes, save the pace of leased sites, and end leases.
-- Args: worker; lanes: [execution, generation, site, not_before, memo, note];
-- sites: [site, pace, due, keep_ms], where keep_ms is 0 to keep the lease, or else how long the
-- pace outlives it. Only the holder's word counts. Reply: true. Safe to repeat.
local worker = args.worker

local function set_or_delete(hash, field, value)
  if value == "" then call("HDEL", hash, field) else call("HSET", hash, field, value) end
end

for _, lane in ipairs(args.lanes) do
  local execution, generation, site, not_before, memo, note = unpack(lane)
  if close_lane(worker, execution, generation, site, not_before) then
    set_or_delete(K.memos(execution), site, memo)
    set_or_delete(K.notes(execution), site, note)
  end
end

for _, lease in ipairs(args.sites) do
  local site, pace, due, keep_ms = unpack(lease)
  if call("HGET", K.site(site), "holder") == worker then
    call("HSET", K.site(site), "pace", pace, "due", due)
    if keep_ms > 0 then end_lease(worker, site, keep_ms) end
  end
end
return cjson.encode(true)
