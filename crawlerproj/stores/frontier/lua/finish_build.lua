-- finish_build.lua: open a fully seeded frontier to the workers.
-- Args: execution, generation, hold_ms (how long nothing may be leased from it).
-- Reply: false if the generation is not current. Safe to repeat.
if not is_current(args.execution, args.generation) then return cjson.encode(false) end
call("HSET", K.execution(args.execution), "built", 1, "not_before", now + args.hold_ms)
call("HDEL", K.execution(args.execution), "builder")
relist(args.execution)
return cjson.encode(true)
