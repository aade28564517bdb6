const CAPTION_PIXELS = 26;
const LONG_NAME = 24;
const CONTEXT = 6; // characters kept around the part in which names differ

// The number of columns that makes the smallest picture largest.
export function arrange(main, panels) {
  const area = (columns) => {
    const width = main.clientWidth / columns;
    const height = main.clientHeight / Math.ceil(panels.length / columns) - CAPTION_PIXELS;
    const aspects = panels.map(({ lightfield }) => lightfield.width / lightfield.height);
    return Math.min(...aspects.map((aspect) => Math.min(width, height * aspect) ** 2 / aspect));
  };
  const counts = panels.map((_, index) => index + 1);
  main.style.setProperty("--columns", counts.reduce((best, n) => (area(n) > area(best) ? n : best)));
}

// A long name loses only what it shares, at its start or its end, with all the other long ones.
export function labels(names) {
  const long = names.filter((name) => name.length > LONG_NAME);
  const shared = (at) => {
    let count = 0;
    while (long.every((name) => count < name.length && at(name, count) === at(long[0], count))) count++;
    return Math.max(0, count - CONTEXT);
  };
  if (new Set(long).size < 2) return names;
  const [start, end] = [shared((name, i) => name[i]), shared((name, i) => name.at(-1 - i))];
  const cut = (name) => `${start ? "…" : ""}${name.slice(start, name.length - end)}${end ? "…" : ""}`;
  const short = names.map((name) => (long.includes(name) ? cut(name) : name));
  return new Set(short).size === new Set(names).size ? short : names;
}
