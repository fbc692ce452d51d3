// The lines that change the settings in force into those that were drawn.
// Settings are { rotate, region, zones, facing_target }, as the config has them.

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const list = numbers => `[${numbers.join(", ")}]`;
const zoneKey = name => `zones.${/^[\w-]+$/.test(name) ? name : JSON.stringify(name)}`;
const quoted = word => (/^[\w=,.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Where a box of a frame lies once that frame is turned clockwise by a multiple of 90 degrees. */
export function rotatedBox([x, y, width, height], [across, down], degrees) {
  if (!degrees) return [x, y, width, height];
  return rotatedBox([down - y - height, x, height, width], [down, across], degrees - 90);
}

function configValues({ rotate, region, zones, facing_target: { yaw, pitch } }) {
  return new Map([
    ["rotate", rotate],
    ...(region ? [["region", list(region)]] : []),
    ...Object.entries(zones).map(([name, box]) => [zoneKey(name), list(box)]),
    ["facing_target", `{ yaw = ${list(yaw)}, pitch = ${list(pitch)} }`],
  ]);
}

/** Only what differs, as TOML refuses a key that is given twice. */
export function configLines(inForce, wanted) {
  const [before, after] = [inForce, wanted].map(configValues);
  const changed = [...after].filter(([key, value]) => before.get(key) !== value);
  const gone = [...before.keys()].filter(key => !after.has(key));
  return [
    ...changed.map(entry => entry.join(" = ")),
    ...gone.map(key => `# Delete the line for ${key}`),
  ].join("\n");
}

/** The same as options of `edge-shape run`. One `--zone` replaces all of a config's zones. */
export function optionWords(inForce, wanted) {
  const { yaw, pitch } = wanted.facing_target;
  const options = {
    rotate: ["--rotate", [wanted.rotate]],
    region: ["--region", wanted.region ? [wanted.region] : []],
    zones: ["--zone", Object.entries(wanted.zones).map(entry => entry.join("="))],
    facing_target: ["--facing-target", [[...yaw, ...pitch]]],
  };
  const changed = Object.keys(options)
    .filter(key => !same(inForce[key], wanted[key]))
    .map(key => options[key]);
  const words = changed.flatMap(([flag, values]) =>
    values.map(value => `${flag}=${quoted(String(value))}`),
  );
  const gone = changed.filter(([, values]) => !values.length).map(([flag]) => flag);
  return [...words, ...(gone.length ? [`# Leave out ${gone.join(" and ")}`] : [])].join(" ");
}
