-- restore_paces.lua: give a Redis that has lost its data the waits that sites have asked for.
-- Args: sites: [site, pace, due, keep_ms]; done (true with the last batch).
-- Reply: whether this Redis has had them all. A later wait stays. Safe to repeat.
for _, saved in ipairs(args.sites) do
  local site, pace, due, keep_ms = unpack(saved)
  local holder, known = unpack(call("HMGET", K.site(site), "holder", "due"))
  if due > (tonumber(known) or -1) then
    call("HSET", K.site(site), "pace", pace, "due", due)
    if not holder then call("PEXPIRE", K.site(site), keep_ms) end
  end
end
if args.done and epoch then call("SET", K.paces_restored, epoch) end
return cjson.encode(call("GET", K.paces_restored) == epoch)
