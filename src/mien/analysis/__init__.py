"""Recording + model -> who showed what when."""
