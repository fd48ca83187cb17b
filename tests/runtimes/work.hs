-- Answers each number that it reads. Allocates on threads, and catches an exception.
import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.List (foldl', sort)
import qualified Data.Map as Map
import System.IO

part :: Int -> IO Int
part n = do
  let table = Map.fromList [(show (i * i `mod` 9973), i) | i <- [1 .. n]]
  missing <- evaluate (table Map.! "none") `catch` \(ErrorCall _) -> return 1
  evaluate (foldl' (\sum' v -> (sum' * 31 + v) `mod` 1000003) missing (sort (Map.elems table)))

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  input <- getContents
  forM_ (map read (lines input)) $ \n -> do
    parts <- forM [n .. n + 3] $ \size -> do
      result <- newEmptyMVar
      _ <- forkIO (part size >>= putMVar result)
      return result
    mapM takeMVar parts >>= print . sum
