program Weather;

type
  Colour = (Red, Green, Blue);
  Colours = set of Colour;
  Year = 1900..2100;
  Reading = record
    when: Year;
    rain: real;
    alert: Colour;
    checked: boolean;
    grade: char
  end;
  History = array[1900..2100] of integer;
  Link = ^Station;
  Station = record
    height: integer;
    next: Link
  end;

var
  storms: History;
  latest: Reading;
  seen: Colours;
  stations: Link;

function Square(n: integer): integer;
begin
  Square := n * n
end;

function Worsened(old: Reading; extra: real): Reading;
begin
  old.rain := old.rain + extra;
  if old.rain > 100 then
    old.alert := Red;
  Worsened := old
end;

function Total(counts: History; first, last: Year): integer;
var
  sum: integer;
  current: Year;

  procedure Add(count: integer);
  begin
    sum := sum + Square(count)
  end;

begin
  sum := 0;
  for current := first to last do
    Add(counts[current]);
  Total := sum
end;

procedure Build(var list: Link; height: integer);
var
  added: Link;
begin
  new(added);
  added^.height := height;
  added^.next := list;
  list := added
end;

begin
  storms[1900] := 3;
  storms[1901] := 4;
  storms[2100] := 5;
  latest.when := 2024;
  latest.rain := 99.5;
  latest.alert := Blue;
  latest.checked := true;
  latest.grade := 'B';
  Build(stations, 120);
  Build(stations, 850);
  latest := Worsened(latest, 2.25);
  seen := [latest.alert, Blue];
  writeln(latest.when, ': ', latest.alert, ' after ', latest.rain:0:2, ' mm');
  writeln('storm index: ', Total(storms, 1900, 2100))
end.
