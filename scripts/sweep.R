# Usage: Rscript sweep.R ROWS.csv FORMULA FAMILY. Prints the test error of mgcv's REML fit.
suppressPackageStartupMessages(library(mgcv))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
model <- gam(as.formula(arguments[2]), arguments[3], rows[rows$set == "train", ], method = "REML")
test <- rows[rows$set == "test", ]
cat(sqrt(mean((test$y - predict(model, test, type = "response"))^2)))
