-- Builds, sorts and joins tables of strings: the work of a script that leans on Lua's library.
local total = 0
for round = 1, 12 do
  local rows = {}
  for i = 1, 20000 do
    rows[#rows + 1] = { id = i, name = string.format("item-%05d", (i * 7919 + round) % 20000) }
  end
  table.sort(rows, function(a, b) return a.name < b.name end)
  local names = {}
  for i, row in ipairs(rows) do
    names[i] = row.name:upper():gsub("%d", "x", 2)
    total = total + math.floor(row.id / 3)
  end
  total = total + #table.concat(names, ",")
end
print(total)
