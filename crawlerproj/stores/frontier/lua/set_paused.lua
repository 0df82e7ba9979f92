-- set_paused.lua: stop or resume handing out an execution's tasks.
-- Args: execution, paused. Reply: true. Safe to repeat.
local hash = K.execution(args.execution)
if call("EXISTS", hash) == 1 then
  call("HSET", hash, "paused", args.paused and 1 or 0)
  if not args.paused then call("HINCRBY", hash, "resumptions", 1) end
  relist(args.execution)
end
return cjson.encode(true)
