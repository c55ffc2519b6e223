// Light or dark. This runs by itself in the page's head, so that the other theme never flashes.

const THEME_KEY = "npu-harness-theme";
const { dataset } = document.documentElement;

/** A sandboxed page, as a CI server may serve it, has no storage. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  withStorage((storage) => storage.setItem(THEME_KEY, dataset.theme));
}

dataset.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
addEventListener("click", ({ target }) => target.id === "theme" && switchTheme());
