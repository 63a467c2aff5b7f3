-- Reports who enters and leaves a circle round its host, in the log and as `zone.entered` and `zone.left`.
--
--   radius   metres along the ground (5000)
--   filter   which entities count (all)

local radius = args.radius or 5000

-- Markings by id. Being in `state`, nobody is reported twice when the zone moves to another gateway.
state.inside = state.inside or {}

local function report(what, id, marking)
	print(`{marking} {what} {host.name}`)
	send(`zone.{what}`, { id = id, marking = marking })
end

every(0.5, function()
	if not host:pose() then
		return
	end
	local inside = {}
	for _, entity in world.near(host, radius, args.filter) do
		if entity ~= host then
			local id = entity.id
			inside[id] = state.inside[id] or if entity.marking ~= "" then entity.marking else entity.dis_id
			if not state.inside[id] then
				report("entered", id, inside[id])
			end
		end
	end
	for id, marking in state.inside do
		if not inside[id] then
			report("left", id, marking)
		end
	end
	state.inside = inside
end)
