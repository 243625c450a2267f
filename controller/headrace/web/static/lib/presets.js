// Between a cron expression and the preset that spells it.

// The fields of each preset's cron. A word is a value that the person sets.
const PRESETS = {
  Minutes: ["*/every", "*", "*", "*", "*"],
  Hourly: ["minute", "*", "*", "*", "*"],
  Daily: ["minute", "hour", "*", "*", "*"],
  Weekly: ["minute", "hour", "*", "*", "weekday"],
  Monthly: ["minute", "hour", "day", "*", "*"],
  Yearly: ["minute", "hour", "day", "month", "*"],
};
const USUAL = { every: "15", minute: "0", hour: "3", weekday: "1", day: "1", month: "1" };

export const PRESET_NAMES = Object.keys(PRESETS);
export const uses = (preset, value) => PRESETS[preset]?.some((field) => field.replace("*/", "") === value);

export function toCron({ preset, cron, ...values }) {
  return PRESETS[preset]?.join(" ").replace(/[a-z]+/g, (name) => values[name]) ?? cron;
}

export function fromCron(cron) {
  for (const [preset, fields] of Object.entries(PRESETS)) {
    const pattern = fields.join(" ").replaceAll("*", "\\*").replace(/[a-z]+/g, "(?<$&>0|[1-9]\\d?)");
    const match = cron.match(`^${pattern}$`);
    if (match) return { ...USUAL, ...match.groups, preset, cron };
  }
  return { ...USUAL, preset: "Cron", cron };
}
