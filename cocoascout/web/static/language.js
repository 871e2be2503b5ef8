for (const button of document.querySelectorAll(".languages button")) {
  button.onclick = () => {
    document.cookie = `cocoascout_language=${button.lang}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  };
}
