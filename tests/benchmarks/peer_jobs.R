# The R peers' side of the comparison: Rscript peer_jobs.R JOB INPUT.csv
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[2])
set.seed(0)

treatments <- c("a1", "a2", "a3")
histories <- list(
  c("x11", "x12", "x13"),
  c("x11", "x12", "x13", "a1", "x2"),
  c("x11", "x12", "x13", "a1", "x2", "a2", "x3")
)
formulas <- lapply(histories, reformulate)

linear <- function(k) buildModelObj(formulas[[k]], solver.method = "lm")
logistic <- function(k) {
  buildModelObj(formulas[[k]],
    solver.method = "glm", solver.args = list(family = "binomial"),
    predict.method = "predict.glm", predict.args = list(type = "response")
  )
}

# Each job prepares its input, and returns the work to be timed.
dwols <- function() {
  assignment <- Map(reformulate, histories, treatments)
  function() {
    DTRreg(d$y, formulas, assignment, formulas,
      data = d, method = "dwols", var.estim = "bootstrap",
      bootstrap.controls = list(B = 200L, verbose = FALSE)
    )
  }
}

c_learning <- function() {
  library(rpart)
  function() {
    fit <- d$y
    for (k in 3:1) {
      tree <- buildModelObj(formulas[[k]],
        solver.method = "rpart", solver.args = list(method = "class"),
        predict.args = list(type = "class")
      )
      fit <- optimalClass(
        moPropen = logistic(k), moMain = linear(k), moCont = linear(k), moClass = tree,
        data = d, response = fit, txName = treatments[k], verbose = FALSE
      )
    }
  }
}

value_search <- function() {
  regimes <- list(
    function(b0, b1, b2, b3, data) {
      as.integer(100 * b0 + b1 * data$x11 + b2 * data$x12 + b3 * data$x13 > 0)
    },
    function(b0, b1, b2, b3, b4, b5, data) {
      as.integer(100 * b0 + b1 * data$x11 + b2 * data$x12 + b3 * data$x13 + 30 * b4 * data$a1 +
        b5 * data$x2 > 0)
    },
    function(b0, b1, b2, b3, b4, b5, b6, b7, data) {
      as.integer(100 * b0 + b1 * data$x11 + b2 * data$x12 + b3 * data$x13 + 30 * b4 * data$a1 +
        b5 * data$x2 + 30 * b6 * data$a2 + b7 * data$x3 > 0)
    }
  )
  function() {
    optimalSeq(
      moPropen = lapply(1:3, logistic), moMain = lapply(1:3, linear), moCont = lapply(1:3, linear),
      regimes = regimes, data = d, response = d$y, txName = treatments,
      Domains = cbind(rep(-1, 18), rep(1, 18)), starting.values = rep(0, 18), pop.size = 100,
      verbose = FALSE
    )
  }
}

linear_bowl <- function() {
  features <- lapply(histories, function(names) scale(as.matrix(d[names])))
  given <- lapply(treatments, function(name) 2 * d[[name]] - 1)
  n <- nrow(d)
  function() {
    owl(features, given, list(numeric(n), numeric(n), d$y), n, 3,
      pi = rep(list(rep(0.5, n)), 3), c = 2^(-2:2), m = 4
    )
  }
}

gaussian_bowl <- function() {
  covariates <- c("x11", "x12", "x13", "x2", "x3")
  d[covariates] <- scale(d[covariates])
  even <- buildModelObj(~1,
    solver.method = "glm", solver.args = list(family = "binomial"),
    predict.method = "predict.glm", predict.args = list(type = "response")
  )
  function() {
    fit <- NULL
    for (k in 3:1) {
      fit <- bowl(
        moPropen = even, data = d, reward = if (k == 3) d$y else numeric(nrow(d)),
        txName = treatments[k], regime = formulas[[k]], BOWLObj = fit,
        lambdas = 10^(-2:2), cvFolds = 4L, kernel = "radial", kparam = 2, verbose = 0L
      )
    }
  }
}

evaluated <- function(learner) {
  study <- policy_data(d,
    action = treatments, baseline = c("x11", "x12", "x13"),
    covariates = list(x = c(NA, "x2", "x3")), utility = "y"
  )
  seen <- list("x11 + x12 + x13", "x11 + x12 + x13 + A_1 + x_2", "x11 + x12 + x13 + A_1 + x_2 + A_2 + x_3")
  chances <- lapply(seen, function(terms) g_glm(reformulate(terms)))
  outcomes <- lapply(seen, function(terms) q_glm(reformulate(paste0("A * (", terms, ")"))))
  learner <- learner(seen)
  function() {
    policy_eval(study,
      policy_learn = learner, g_models = chances, g_full_history = TRUE,
      q_models = outcomes, q_full_history = TRUE, M = 5
    )
  }
}

evaluate_linear <- function() {
  evaluated(function(seen) {
    rules <- lapply(seen, function(terms) q_glm(reformulate(terms)))
    policy_learn("drql", control_drql(qv_models = rules), full_history = TRUE)
  })
}

evaluate_trees <- function() {
  evaluated(function(seen) {
    tailoring <- list(c("x11", "x12", "x13"), c("x11", "x12", "x_2"), c("x11", "x_2", "x_3"))
    policy_learn("ptl", control_ptl(tailoring, depth = 2), full_history = TRUE)
  })
}

exact_tree <- function(depth) {
  x <- as.matrix(d[startsWith(names(d), "x")])
  scores <- as.matrix(d[c("s0", "s1")])
  answer <<- function(tree) sum(scores[cbind(seq_len(nrow(x)), predict(tree, x))])
  loadNamespace("policytree")
  function() fastpolicytree(x, scores, depth = depth)
}

# The package, its least version, and the job.
job <- switch(arguments[1],
  "dwols" = list("DTRreg", "2.0", dwols),
  "c-learning" = list("DynTxRegime", "4.0", c_learning),
  "value-search" = list("DynTxRegime", "4.0", value_search),
  "linear-bowl" = list("DTRlearn2", "2.0", linear_bowl),
  "gaussian-bowl" = list("DynTxRegime", "4.0", gaussian_bowl),
  "evaluate-linear" = list("polle", "1.6", evaluate_linear),
  "evaluate-trees" = list("polle", "1.6", evaluate_trees),
  "tree-2" = list("fastpolicytree", "1.0", function() exact_tree(2)),
  "tree-3" = list("fastpolicytree", "1.0", function() exact_tree(3))
)
installed <- suppressWarnings(require(job[[1]], character.only = TRUE, quietly = TRUE))
if (!installed || packageVersion(job[[1]]) < job[[2]]) quit(status = 3)

answer <- NULL
work <- job[[3]]()
times <- c()
while (sum(times) < 2 && length(times) < 15) {
  times <- c(times, sum(system.time(result <- work())[c("user.self", "sys.self")]))
}
cat(sprintf(
  '\n{"seconds": %f, "answer": %s, "version": "%s"}\n', min(times),
  if (is.null(answer)) "null" else sprintf("%.10f", answer(result)), packageVersion(job[[1]])
))
