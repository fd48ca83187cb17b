# Answers each number that it reads. Uses threads and fibres, and overflows its stack.
def endless(n) = 1 + endless(n + 1)

def part(n)
  squares = Enumerator.new { |out| (1..n).each { |i| out << [(i * i % 9973).to_s, i] } }
  table = Array.new(n) { squares.next }.to_h
  deep = begin
    endless(0)
  rescue SystemStackError
    2
  end
  table.values.sort.inject(deep) { |all, v| (all * 31 + v) % 1_000_003 }
end

$stdout.sync = true
$stdin.each_line do |line|
  puts Array.new(2) { |i| Thread.new { part(line.to_i + i) } }.sum(&:value)
  GC.start
end
