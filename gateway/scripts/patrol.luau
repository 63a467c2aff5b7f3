-- Takes its host round a route, again and again.
--
--   route   a list of places: latitude, longitude and perhaps height
--   speed   metres a second (100)
--   turn    degrees a second (6)
--   climb   metres a second (10)

local route = args.route
assert(type(route) == "table" and #route >= 2, "the route needs two places or more")
local speed, turn, climb = args.speed or 100, args.turn or 6, args.climb or 10
local turn_radius = speed / math.rad(turn)

-- The leg is kept in `state`, so another gateway or a new version of this script carries on from there.
state.leg = math.min(state.leg or 2, #route)

local function towards(value, goal, most)
	return value + math.clamp(goal - value, -most, most)
end

every(0.2, function(seconds)
	local pose, goal = host:pose(), route[state.leg]
	if not host:owns() then
		return
	elseif not pose then
		local start = route[1]
		local heading = geo.bearing(start, goal)
		host:move({ latitude = start.latitude, longitude = start.longitude, height = start.height, heading = heading })
	elseif geo.distance(pose, goal) < turn_radius then
		send("patrol.reached", { leg = state.leg })
		state.leg = state.leg % #route + 1
	else
		local off_course = (geo.bearing(pose, goal) - pose.heading + 540) % 360 - 180
		host:move({
			heading = pose.heading + towards(0, off_course, turn * seconds),
			height = towards(pose.height, goal.height or 0, climb * seconds),
			speed = speed,
		})
	end
end)
