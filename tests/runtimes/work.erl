#!/usr/bin/env escript
%% Answers each number that it reads. Allocates in several processes, and catches an error.
-mode(compile).

part(N) ->
    Table = maps:from_list([{integer_to_binary(I * I rem 9973), I} || I <- lists:seq(1, N)]),
    Missing = try maps:get(none, Table) catch error:_ -> 1 end,
    lists:foldl(fun(V, All) -> (All * 31 + V) rem 1000003 end, Missing,
                lists:sort(maps:values(Table))).

main(Arguments) ->
    case io:fread("", "~d") of
        {ok, [N]} ->
            Self = self(),
            Parts = [spawn(fun() -> Self ! {self(), part(N + I)} end) || I <- lists:seq(0, 3)],
            io:format("~b~n", [lists:sum([receive {Part, Sum} -> Sum end || Part <- Parts])]),
            main(Arguments);
        eof -> ok
    end.
