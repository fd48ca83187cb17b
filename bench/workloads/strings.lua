-- Formats, matches, sorts and collects: a few hundred of the interpreter's functions.
local total = 0
for round = 1, 60 do
  local words = {}
  for i = 1, 4000 do
    words[i] = string.format("%x-%d", i * 7919 % 10007, round)
  end
  table.sort(words)
  for _, word in ipairs(words) do
    total = total + #word:gsub("%a", string.upper)
  end
end
print(total)
