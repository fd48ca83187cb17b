// Answers each number that it reads. Allocates on threads, and turns faults into exceptions.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

public static class Work {
    static string nothing = null;

    static long Part(int n) {
        var table = new Dictionary<string, int>();
        for (int i = 1; i <= n; i++)
            table[((long)i * i % 9973).ToString()] = i;
        long sum = 0;
        try { sum += nothing.Length; } catch (NullReferenceException) { sum += 1; }
        try { sum += n / (n - table.Values.Max()); } catch (DivideByZeroException) { sum += 2; }
        GC.Collect();
        return table.Values.OrderBy(v => v).Aggregate(sum, (all, v) => (all * 31 + v) % 1000003);
    }

    public static void Main() {
        for (string line; (line = Console.ReadLine()) != null;) {
            int n = int.Parse(line);
            var parts = Enumerable.Range(0, 4).Select(i => Task.Run(() => Part(n + i))).ToList();
            Console.WriteLine(parts.Sum(part => part.Result));
        }
    }
}
