// Answers each number that it reads. Allocates on threads, and turns faults into exceptions.
import java.util.HashMap;
import java.util.Scanner;
import java.util.stream.IntStream;

public class Work {
    static String nothing;

    static int endless(int n) { return 1 + endless(n + 1); }

    static long part(int n) {
        var table = new HashMap<String, Long>();
        for (long i = 1; i <= n; i++)
            table.put(Long.toString(i * i % 9973), i);
        long sum = 0;
        try { sum += nothing.length(); } catch (NullPointerException error) { sum += 1; }
        try { sum += endless(0); } catch (StackOverflowError error) { sum += 2; }
        System.gc();
        return table.values().stream().sorted().reduce(sum, (all, v) -> (all * 31 + v) % 1000003);
    }

    public static void main(String[] arguments) {
        for (var input = new Scanner(System.in); input.hasNextInt();) {
            int n = input.nextInt();
            System.out.println(IntStream.range(n, n + 4).parallel().mapToLong(Work::part).sum());
        }
    }
}
