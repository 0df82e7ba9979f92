-- book_address.lua: book the next turn to send to an IP address, which many sites may share.
-- Args: address, site, gap_ms (how long the turn lasts).
-- Reply: {turn, alone}. `alone` says that no other site has lately booked this address.
-- A repeat only wastes a turn.
local SHARED_FOR_MS = 10000
local hash = K.address(args.address)
local free_at, site, shared_until = unpack(call("HMGET", hash, "free_at", "site", "shared_until"))
local turn = math.max(now, tonumber(free_at) or 0)
shared_until = tonumber(shared_until) or 0
if site and site ~= args.site then shared_until = turn + SHARED_FOR_MS end
call("HSET", hash, "free_at", turn + args.gap_ms, "site", args.site, "shared_until", shared_until)
call("PEXPIREAT", hash, turn + args.gap_ms + SHARED_FOR_MS)
return cjson.encode({turn = turn, alone = shared_until <= now})
