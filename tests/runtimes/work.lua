-- Answers each number that it reads. Uses coroutines and errors, and is called back from C.
local ffi = require("ffi")
ffi.cdef("void qsort(void *, size_t, size_t, int (*)(const int *, const int *));")
local compare = ffi.cast("int (*)(const int *, const int *)", function(a, b) return a[0] - b[0] end)
local function endless(n) return 1 + endless(n + 1) end

for line in io.lines() do
    local n = tonumber(line)
    local squares = coroutine.wrap(function()
        for i = 1, n do coroutine.yield(tostring(i * i % 9973)) end
    end)
    local values = ffi.new("int[?]", n)
    for i = 0, n - 1 do values[i] = tonumber(squares()) end
    ffi.C.qsort(values, n, ffi.sizeof("int"), compare)
    local sum = pcall(endless, 0) and 1 or 2
    for i = 0, n - 1 do sum = (sum * 31 + values[i]) % 1000003 end
    print(sum)
    io.stdout:flush()
end
