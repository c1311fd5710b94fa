program Tour;
{ Uses each kind of statement, operator and parameter. }

const
  Size = 8;
  Lowest = -3;

type
  Day = (Mon, Tue, Wed, Thu, Fri, Sat, Sun);
  Days = set of Day;
  Point = record x, y: real end;
  Grid = array[Lowest..3, 'a'..'c'] of integer;
  Tree = ^Node;
  Node = record left, right: Tree; key: integer end;

var
  d: Day;
  i: integer;
  c: char;
  g: Grid;
  p, q: Point;
  root: Tree;
  work: Days;
  small: set of 1..10;

function Fib(n: integer): integer;
begin
  if n < 2 then Fib := n else Fib := Fib(n - 1) + Fib(n - 2)
end;

function Queens: integer;
var
  count: integer;
  columns, rising, falling: set of 0..15;

  procedure Place(row: integer);
  var column: integer;

    function IsFree: boolean;
    begin
      IsFree := not (column in columns) and not (row + column in rising) and not (row - column + Size in falling)
    end;

  begin
    if row = Size then begin
      count := count + 1;
      Queens := count
    end else
      for column := 0 to Size - 1 do
        if IsFree then begin
          columns := columns + [column]; rising := rising + [row + column];
          falling := falling + [row - column + Size];
          Place(row + 1);
          columns := columns - [column]; rising := rising - [row + column];
          falling := falling - [row - column + Size]
        end
  end;

begin
  Place(0)
end;

procedure Insert(var into: Tree; key: integer);
begin
  if into = nil then begin new(into); into^.key := key end
  else if key < into^.key then Insert(into^.left, key)
  else Insert(into^.right, key)
end;

procedure Drain(var from: Tree);
begin
  if from <> nil then begin
    Drain(from^.left); write(from^.key:3); Drain(from^.right); dispose(from)
  end
end;

function Mirrored(a: Point): Point;
  procedure Flip;
  begin a.x := -a.x end;
begin
  Flip;
  Mirrored := a
end;

function Cleared(copy: Grid): integer;
begin
  copy[3, 'c'] := 0;
  Cleared := copy[3]['c'] + copy[Lowest, 'a']
end;

begin
  writeln(Fib(15), ' ', Queens, ' ', 7 div 2, ' ', -7 mod 3, ' ', 7 / 2, ' ', trunc(sqrt(200)));

  work := [Mon..Fri] - [Wed];
  for d := Sun downto Mon do
    case d of
      Sat, Sun: write('rest ');
      Wed: write('it''s 50% ');
    else
      if d in work then write(d, ' ')
    end;
  writeln;
  small := [2, 4..6] * [5..9];
  writeln(small = [5, 6], ' ', small <= [5], ' ', small >= [], ' ', 70 in small, ' ', succ(Mon), chr(ord('a') + 1):2);

  for i := Lowest to 3 do
    for c := 'a' to 'c' do g[i, c] := i * 10 + ord(c) - ord('a');
  writeln(Cleared(g), ' ', g[3, pred('d')]);

  p.x := 1.5; p.y := 2;
  q := Mirrored(p);
  writeln(p.x:5:1, q.x:5:1, q.y:5:1);

  i := 1;
  repeat i := i * 5 mod 13; Insert(root, i) until i = 1;
  Drain(root);
  writeln(' ', (root <> nil) and (root^.key > 0), ' ', (root = nil) or (root^.key > 0));

  while i < 100 do i := i * 3;
  write(i);
  for i := maxint - 1 to maxint do write(' ', i);
  writeln
end.
