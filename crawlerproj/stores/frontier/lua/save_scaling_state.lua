-- save_scaling_state.lua: save the state that the next fleet sizing starts from, for a day.
-- Args: scaling_state. Reply: true. Safe to repeat.
call("SET", K.scaling_state, args.scaling_state, "EX", 24 * 3600)
return cjson.encode(true)
