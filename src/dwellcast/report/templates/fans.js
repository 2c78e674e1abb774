// Draws the chosen region's history and forecast fan. Names reach the page only as text nodes.
const picker = document.getElementById("region");

function drawFan(target, series) {
  const box = document.getElementById(target);
  if (!box) return;
  if (!series) {
    Plotly.purge(box);
    box.textContent = "This region has none.";
    return;
  }
  if (!box.data) box.textContent = "";
  const colour = target === "price" ? "0,114,178" : "213,94,0";
  const line = (name, x, y, more) => ({name, x, y, mode: "lines", ...more});
  const band = (percent, opacity) => [
    line(`${percent}% low`, fans.future, series[`lo${percent}`], {line: {width: 0, color: `rgb(${colour})`}}),
    line(`${percent}% high`, fans.future, series[`hi${percent}`], {
      line: {width: 0, color: `rgb(${colour})`}, fill: "tonexty", fillcolor: `rgba(${colour},${opacity})`,
    }),
  ];
  const dots = {mode: "lines+markers", marker: {size: 3}};
  const traces = [
    ...band(95, 0.13),
    ...band(80, 0.24),
    line("observed", fans.past, series.observed, {...dots, line: {color: "#374151", width: 1.4}}),
    line("forecast", fans.future, series.forecast, {...dots, line: {color: `rgb(${colour})`, width: 2.4}}),
  ];
  if (series.provisional) {
    traces.push(line("incomplete", fans.past, series.provisional, {...dots, line: {color: "#9aa3af", dash: "dot"}}));
  }
  const layout = {
    template: chartStyle, height: 360, showlegend: false, hovermode: "x unified", margin: {t: 8},
    xaxis: {hoverformat: "%b %Y"}, yaxis: {hoverformat: ",.6~r", rangemode: target === "volume" ? "nonnegative" : "normal"},
  };
  Plotly.react(box, traces, layout, chartSettings);
}

function show() {
  const region = fans.regions[picker.value];
  document.getElementById("outlook").textContent = region ? region.outlook : "No region matches.";
  if (region) for (const target of ["price", "volume"]) drawFan(target, region[target]);
}

function list(text) {
  const wanted = text.trim().toLowerCase();
  const options = fans.regions.map((region, index) => new Option(region.name, index));
  picker.replaceChildren(...options.filter((option) => option.text.toLowerCase().includes(wanted)));
}

document.getElementById("search").addEventListener("input", (event) => { list(event.target.value); show(); });
picker.addEventListener("change", show);
list("");
picker.value = fans.first;
show();
