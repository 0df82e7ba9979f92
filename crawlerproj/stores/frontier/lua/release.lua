-- release.lua: close site queues, save the pace of leased sites, and end leases.
-- Args: worker; site_queues: [execution, generation, site, not_before, handover_state, note];
-- sites: [site, pace, due, keep_ms]. A keep_ms of 0 keeps the lease. Any other value ends the
-- lease, and keeps the pace for that long.
-- A site that the worker does not hold is ignored. Reply: true. Safe to repeat.
local worker = args.worker

local function set_or_delete(hash, field, value)
  if value == "" then call("HDEL", hash, field) else call("HSET", hash, field, value) end
end

for _, site_queue in ipairs(args.site_queues) do
  local execution, generation, site, not_before, handover_state, note = unpack(site_queue)
  if close_site_queue(worker, execution, generation, site, not_before) then
    set_or_delete(K.handover_states(execution), site, handover_state)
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
