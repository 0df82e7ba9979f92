-- site_due.lua: tell when a site's pace next allows a request, as its last holder has saved it.
-- Args: site. Reply: that time, or 0.
return cjson.encode(tonumber(call("HGET", K.site(args.site), "due")) or 0)
