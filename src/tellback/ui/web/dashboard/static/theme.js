// Not a module: it runs before the first paint, so the page never flashes in the other theme.
{
  const root = document.documentElement;
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
  root.dataset.theme = localStorage.getItem("theme") ?? "";

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    button?.setAttribute("aria-pressed", isDark());
    button?.addEventListener("click", () => {
      const dark = !isDark();
      // Choosing the system's own theme goes back to following the system.
      root.dataset.theme = dark === systemIsDark.matches ? "" : dark ? "dark" : "light";
      localStorage.setItem("theme", root.dataset.theme);
      button.setAttribute("aria-pressed", dark);
    });
  });
}
