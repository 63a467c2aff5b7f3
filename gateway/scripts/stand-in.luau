-- Adopts the entities of a DIS simulator that falls silent, and keeps them going straight and level.
-- The gateway hands each back as soon as its simulator sends it again.
--
--   filter   which entities are worth it (all but munitions)
--   hold     seconds after which they are deleted (600)

local filter, hold = args.filter or 'kind != "munition"', args.hold or 600

-- By simulator: its adopted entities, when it was lost, and when it came back.
state.lost = state.lost or {}

-- A moving entity beats every 5 s and times out after 12. A parked one may beat once a minute.
local function patience(entity)
	return if entity:pose().speed > 0 then 7 else 70
end

-- A simulator is silent if it has sent nothing for a while, and owes a heartbeat.
local function silent_simulators()
	local entities, is_heard, owes = {}, {}, {}
	for _, entity in world.find(filter) do
		local owner, silence = entity.owner, entity.silence
		if silence < 3 then
			is_heard[owner] = true
		elseif not is_heard[owner] and owner:sub(1, 4) == "dis:" then
			entities[owner] = entities[owner] or {}
			table.insert(entities[owner], entity)
			owes[owner] = owes[owner] or silence > patience(entity)
		end
	end
	for owner in entities do
		if is_heard[owner] or not owes[owner] then
			entities[owner] = nil
		end
	end
	return entities
end

local function adopt(simulator, entities)
	local lost = state.lost[simulator]
	if not lost or lost.back then
		print(`{simulator} has fallen silent: standing in for {#entities} of its entities`)
		send("stand-in.began", { simulator = simulator, entities = #entities })
		lost = { ids = lost and lost.ids or {}, since = now() }
		state.lost[simulator] = lost
	end
	for _, entity in entities do
		entity:stand_in(function(granted)
			if granted then
				lost.ids[entity.id] = true
				state.lost[simulator] = state.lost[simulator] or lost
			end
		end)
	end
end

local function tend(simulator, lost)
	for id in lost.ids do
		local entity = world.get(id)
		if not entity or not entity:owns() then
			lost.ids[id] = nil
			if entity and entity.owner == simulator and not lost.back then
				lost.back = now()
				print(`{simulator} is back`)
				send("stand-in.ended", { simulator = simulator })
			end
		elseif now() > (if lost.back then lost.back + patience(entity) else lost.since + hold) then
			-- Its simulator has stayed away, or has come back without it.
			entity:delete()
		elseif entity:pose().speed > 0 then
			entity:move({ heading = entity.course })
		end
	end
	if next(lost.ids) == nil and now() > lost.since + 12 then
		state.lost[simulator] = nil
	end
end

every(0.5, function()
	for simulator, lost in state.lost do
		tend(simulator, lost)
	end
	for simulator, entities in silent_simulators() do
		adopt(simulator, entities)
	end
end)
