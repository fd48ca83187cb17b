(* Answers each number that it reads. Allocates, raises, and overflows its stack. *)
let rec endless n = 1 + endless (n + 1)
let[@inline never] step sum x = (sum * 31 + x) mod 1000003

let work n =
  let table = Hashtbl.create 9 in
  for i = 1 to n do Hashtbl.replace table (string_of_int (i * i mod 9973)) i done;
  let values = List.sort compare (Hashtbl.fold (fun _ v all -> v :: all) table []) in
  let missing = try Hashtbl.find table "none" with Not_found -> 1 in
  let deep = try endless 0 with Stack_overflow -> 2 in
  Gc.compact ();
  List.fold_left step (missing + deep) values

let () =
  try while true do Printf.printf "%d\n%!" (work (read_int ())) done with End_of_file -> ()
