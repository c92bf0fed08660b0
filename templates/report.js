const slider = document.getElementById("slider");
if (slider) {
  const tracks = JSON.parse(slider.querySelector("script").textContent);
  const model = slider.querySelector("select");
  const range = slider.querySelector("input");
  const show = () => {
    const { readings } = tracks[model.selectedIndex];
    for (const output of slider.querySelectorAll("output")) output.value = readings[output.name][range.value];
    range.setAttribute("aria-valuetext", readings.threshold[range.value]);
  };
  const choose = () => {
    const { readings, start } = tracks[model.selectedIndex];
    range.max = readings.threshold.length - 1;
    range.value = start;
    show();
  };
  model.addEventListener("change", choose);
  range.addEventListener("input", show);
  choose();
  slider.hidden = false;
}

// Each live chart takes the place of its drawing only once it is ready.
const specs = JSON.parse(document.getElementById("specs").textContent);
const theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
for (const holder of document.querySelectorAll("[data-chart]")) {
  const live = document.createElement("div");
  const spec = { ...specs[holder.dataset.chart], background: "transparent" };
  await vegaEmbed(live, spec, { renderer: "svg", actions: false, tooltip: { theme } });
  holder.replaceChildren(live);
}
document.body.dataset.ready = "";
