// Parses and evaluates a generated spreadsheet: trait objects, boxes, strings and hash maps.
// Usage: spreadsheet ROUNDS
use std::collections::HashMap;
use std::str::SplitWhitespace;

type Cells = HashMap<String, i64>;

trait Formula {
    fn value(&self, cells: &Cells) -> i64;
}

struct Number(i64);
struct Reference(String);
struct Binary(fn(i64, i64) -> i64, Box<dyn Formula>, Box<dyn Formula>);

impl Formula for Number {
    fn value(&self, _: &Cells) -> i64 {
        self.0
    }
}

impl Formula for Reference {
    fn value(&self, cells: &Cells) -> i64 {
        cells.get(&self.0).copied().unwrap_or(1)
    }
}

impl Formula for Binary {
    fn value(&self, cells: &Cells) -> i64 {
        self.0(self.1.value(cells), self.2.value(cells))
    }
}

fn operand(tokens: &mut SplitWhitespace) -> Box<dyn Formula> {
    match tokens.next().unwrap() {
        "(" => formula(tokens),
        name if name.starts_with('A') => Box::new(Reference(name.to_string())),
        digits => Box::new(Number(digits.parse().unwrap())),
    }
}

fn formula(tokens: &mut SplitWhitespace) -> Box<dyn Formula> {
    let mut left = operand(tokens);
    loop {
        let operator = match tokens.next() {
            Some("+") => i64::wrapping_add,
            Some("-") => i64::wrapping_sub,
            Some("*") => i64::wrapping_mul,
            _ => return left,
        };
        left = Box::new(Binary(operator, left, operand(tokens)));
    }
}

fn invent(seed: &mut u64, depth: u32) -> String {
    *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    let choice = (*seed >> 33) as usize;
    match (depth, choice % 4) {
        (0, 0) => format!("A{}", choice / 4 % 500),
        (0, _) => (choice % 1000).to_string(),
        _ => {
            let operator = ["+", "-", "*"][choice % 3];
            format!("( {} {} {} )", invent(seed, depth - 1), operator, invent(seed, depth - 1))
        }
    }
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |text| text.parse().unwrap());
    let (mut seed, mut cells) = (1, Cells::new());
    for _ in 0..rounds {
        let sheet: Vec<_> = (0..500)
            .map(|_| formula(&mut invent(&mut seed, 4).split_whitespace()))
            .collect();
        for (row, cell) in sheet.iter().enumerate().cycle().take(10 * sheet.len()) {
            cells.insert(format!("A{}", row), cell.value(&cells));
        }
    }
    println!("{}", cells["A499"]);
}
