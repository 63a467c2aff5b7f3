local is_native, in_words = ...

-- Codelets of one machine share the generator.
math.randomseed = nil

-- A plain search runs with no interrupt, for as long as the product of two lengths.
for _, name in { "find", "split" } do
	local search = string[name]
	string[name] = function(text, sought, ...)
		if type(text) == "string" and type(sought) == "string" and #text * #sought > 2 ^ 28 then
			error(`string.{name} would take too long on texts of {#text} and {#sought} bytes`, 2)
		end
		return search(text, sought, ...)
	end
end

-- Only Luau code is interrupted, so a native function must not call another over and over.
local function interruptible(callback)
	if type(callback) == "function" and is_native(callback) then
		return function(...)
			return callback(...)
		end
	end
	return callback
end

for _, name in { "foreach", "foreachi" } do
	local visit = table[name]
	table[name] = function(list, callback)
		return visit(list, interruptible(callback))
	end
end

-- Nor are comparisons of texts interrupted, and a list can hold one long text many times.
local sort = table.sort
table.sort = function(list, is_less)
	if is_less == nil and type(list) == "table" then
		local bytes = 0
		for index = 1, rawlen(list) do
			local item = rawget(list, index)
			bytes += if type(item) == "string" then #item else 0
		end
		if bytes > 2 ^ 26 then
			error(`table.sort would take too long on texts of {bytes} bytes in all`, 2)
		end
	end
	sort(list, interruptible(is_less))
end

-- An error of the gateway's own functions holds memory that Luau does not count, so a script gets it as text.
local function plain(thrown)
	return if typeof(thrown) == "error" then in_words(thrown) else thrown
end

local function outcome(is_done, ...)
	if is_done then
		return true, ...
	end
	return false, plain((...))
end

local catch, catch_with = pcall, xpcall
pcall = function(...)
	return outcome(catch(...))
end
xpcall = function(work, handler, ...)
	return catch_with(work, function(thrown)
		return handler(plain(thrown))
	end, ...)
end
