-- clear.lua: delete one batch of an execution's keys.
-- Args: execution, builder (the worker that rebuilds the frontier, or "" to drop it for good).
-- Reply: "more", "cleared", or "lost" if the build has passed to another worker. Safe to repeat.
local BATCH = 500
local execution, hash = args.execution, K.execution(args.execution)
if args.builder == "" then
  call("HDEL", hash, "built", "generation", "builder")
  relist(execution)
elseif call("HGET", hash, "builder") ~= args.builder then
  return cjson.encode("lost")
end
local sites = call("SPOP", K.all_sites(execution), BATCH)
for _, site in ipairs(sites) do
  call("UNLINK", K.queue(execution, site), K.later(execution, site),
    K.deferred_queue(execution, site))
end
if #sites == BATCH then return cjson.encode("more") end
call("UNLINK", K.tasks(execution), K.sites(execution), K.handover_states(execution),
  K.notes(execution), K.waiting(execution), K.allowances(execution), K.spent(execution),
  K.deferred_tasks(execution), K.sites_over_budget(execution))
if args.builder == "" then
  call("DEL", hash)
  call("SREM", K.executions, execution)
end
return cjson.encode("cleared")
