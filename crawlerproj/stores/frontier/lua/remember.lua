-- remember.lua: keep what the next coordinator needs to size the fleet.
-- Args: memory. Reply: true. Safe to repeat.
call("SET", K.memory, args.memory, "EX", 24 * 3600)
return cjson.encode(true)
