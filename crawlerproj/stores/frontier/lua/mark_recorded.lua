-- mark_recorded.lua: mark the tasks that MongoDB has rows for as seen and done.
-- Args: execution, generation, tasks: [id, depth, counts toward max_pages, site, domain, is a
-- message's].
-- Reply: false if the generation is not current. Safe to repeat.
if not is_current(args.execution, args.generation) then return cjson.encode(false) end
local admitted, shared = 0, call("HGET", K.execution(args.execution), "pool")
for _, task in ipairs(args.tasks) do
  local id, depth, counts, site, domain, message = unpack(task)
  if call("HSETNX", K.tasks(args.execution), id, depth) == 1 and (counts or message) then
    admitted = admitted + 1
    if message then call("HINCRBY", K.execution(args.execution), "max_pages", 1) end
    if shared then spend(args.execution, site, domain, true) end
  end
end
call("HINCRBY", K.execution(args.execution), "admitted", admitted)
return cjson.encode(true)
